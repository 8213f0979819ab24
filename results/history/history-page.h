/* history.html: a chart of each line, with its levels, its changes and the changes of host. */
#pragma once
#include "results/history/history.h"

void history_page_render(const History *history, GString *out);
