#pragma once

/* `perfmnt bench --why` with these arguments, which prints `why` in place of `brief`. */
int bench_explain(int argc, char **argv);
