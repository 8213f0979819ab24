/* One line on standard error that shows how far some work is. Silent unless that is a terminal. */
#pragma once

/* Cheap to call often: it draws at most ten times a second. A NaN @fraction shows only @text. */
void progress_bar_show(double fraction, const char *text);
void progress_bar_clear(void);
