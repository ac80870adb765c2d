# SPDX-License-Identifier: GPL-2.0
"""Tables, and the one line for each figure that the project has to meet."""
from . import vm

figures = []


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
    if vm.is_native():
        # The limits are for instructions.
        print(f'{name}: {shown}{unit}')
        return
    prefix = '' if bound == 'at most' else bound + ' '
    note_figure(f'FIGURE {name}: {shown}{unit} '
                f'(limit {prefix}{round(limit, 3)}{unit}) '
                f'{"met" if met else "MISSED"}')
