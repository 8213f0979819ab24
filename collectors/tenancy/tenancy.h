/* What other collectors may ask of the tenancy's source. */
#pragma once
#include "collectors/counters/counter.h"

typedef struct tenancy Tenancy;

/* Brings the ledger up to this moment. */
void tenancy_update_ledger(Tenancy *tenancy);
/*
 * Whether the source has taken over the counting of @counter, at no further cost to new threads.
 * @counter must then outlive the last update. @tenancy may be NULL.
 */
bool tenancy_count(Tenancy *tenancy, Counter *counter);
