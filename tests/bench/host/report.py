# SPDX-License-Identifier: GPL-2.0
"""Tables, and the one line for each figure that the project has to meet."""
from statistics import quantiles

figures = []


def first_decile(times):
    """A busy host only ever makes a round longer."""
    return quantiles(times, n=10)[0]


def first_percentile(times):
    """The same, for rounds so short that few fall in a quiet moment."""
    return quantiles(times, n=100, method='inclusive')[0]


def table(title, header, rows):
    """Print a table that is valid reStructuredText, with numbers right."""
    cells = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells)]
    rule = '  '.join('=' * width for width in widths)
    lines = ['  '.join([row[0].ljust(widths[0]),
                        *map(str.rjust, row[1:], widths[1:])])
             for row in cells]
    print('', title, '', rule, lines[0], rule, *lines[1:], rule, '', sep='\n')


def note_figure(line):
    figures.append(line)
    print(line)


def figure(name, value, limit, unit='', bound='at most'):
    met = {'at most': value <= limit, 'below': value < limit,
           'at least': value >= limit}[bound]
    shown = value if isinstance(value, int) else f'{value:.3f}'
    prefix = '' if bound == 'at most' else bound + ' '
    note_figure(f'FIGURE {name}: {shown}{unit} '
                f'(limit {prefix}{round(limit, 3)}{unit}) '
                f'{"met" if met else "MISSED"}')
