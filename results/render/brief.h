/* The `brief` file: a run on one screen, in a person's words, with the verdict last. */
#pragma once
#include "results/render/brief-style.h"

/* @dir_fd is the run's directory, for the files that it quotes; or -1. */
void brief_render(const RunData *data, int dir_fd, const BriefStyle *style, GString *out);
