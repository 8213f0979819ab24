/* Which CPUs the command, its loads, its services and the supervisor get. */
#pragma once
#include "runner/spec/origin.h"
#include "runner/spec/settings.h"

/* Fills in every CPU list that the spec left to perfmnt. */
void placement_fill(Settings *settings, const Origin *origin);
/* Adds to @claimed what no other run may use while this variant runs. */
void placement_claim(const Settings *settings, const Origin *origin, CpuList *claimed);
/* Where the supervisor disturbs least, given what is @measured and what its run has @claimed. */
CpuList placement_for_supervisor(const Origin *origin, const CpuList *measured,
				 const CpuList *claimed);
