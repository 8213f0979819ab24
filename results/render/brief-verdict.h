/* The last lines of `brief`. */
#pragma once
#include "results/model/run-data.h"
#include "results/render/screen.h"

void brief_put_verdict(Screen *screen, const RunData *data, int max_lines);
