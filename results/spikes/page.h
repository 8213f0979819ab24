/* index.html: the analysis as data, and the scripts that draw it. Needs no other file. */
#pragma once
#include "results/spikes/spikes.h"
#include "results/spikes/spool.h"

void spikes_write_page(const Spikes *spikes, Spool *spool);
