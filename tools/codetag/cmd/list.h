/* SPDX-License-Identifier: GPL-2.0 */
/* Every subcommand, in the order of --help. COMMAND(x) names the struct command cmd_x. */
COMMAND(report);
COMMAND(top);
COMMAND(hist);
COMMAND(pending);
COMMAND(outliers);
COMMAND(reasons);
COMMAND(why);
COMMAND(flow);
COMMAND(record);
COMMAND(diff);
COMMAND(export);
COMMAND(html);
COMMAND(rules);
COMMAND(hold);
COMMAND(on);
COMMAND(off);
COMMAND(reset);
COMMAND(threshold);
COMMAND(split);
COMMAND(filter);
COMMAND(probe);
COMMAND(unprobe);
COMMAND(forget);
COMMAND(enable);
COMMAND(disable);
