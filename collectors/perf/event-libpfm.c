#include "collectors/perf/event-libpfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#include "util/error.h"

#define LIBRARY "libpfm.so.4"

static struct {
	bool ready;
	__typeof__(&pfm_initialize) initialize;
	__typeof__(&pfm_strerror) strerror;
	__typeof__(&pfm_get_os_event_encoding) get_os_event_encoding;
	__typeof__(&pfm_get_pmu_info) get_pmu_info;
	__typeof__(&pfm_get_event_info) get_event_info;
	__typeof__(&pfm_get_event_next) get_event_next;
} pfm;

/* libpfm4 promises nothing about threads. */
static GMutex lock;

#define FIND(library, name) (*(void **)&pfm.name = dlsym(library, "pfm_" #name))

static bool load(void)
{
	void *library = pfm.ready ? NULL : dlopen(LIBRARY, RTLD_NOW);

	if (library)
		pfm.ready = FIND(library, initialize) && FIND(library, strerror) &&
			    FIND(library, get_os_event_encoding) && FIND(library, get_pmu_info) &&
			    FIND(library, get_event_info) && FIND(library, get_event_next) &&
			    pfm.initialize() == PFM_SUCCESS;
	return pfm.ready;
}

bool event_encode_libpfm(const char *name, EventCode *code, GError **error)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
	struct perf_event_attr attr = { 0 };
	pfm_perf_encode_arg_t arg = { .attr = &attr, .size = sizeof(arg) };

	if (!load())
		return fail(error, ELIBACC,
			    "it is none of the usual events, and other names need " LIBRARY
			    "; install libpfm4");

	int status = pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arg);
	/* It takes a bare subsystem for tracepoint 0. */
	if (status == PFM_SUCCESS && attr.type == PERF_TYPE_TRACEPOINT)
		status = PFM_ERR_NOTFOUND;
	if (status == PFM_SUCCESS && attr.exclude_user && attr.exclude_kernel)
		status = PFM_ERR_ATTR_VAL;
	if (status != PFM_SUCCESS)
		return fail(error, status == PFM_ERR_NOTFOUND ? ENOENT : EINVAL, "%s",
			    pfm.strerror(status));
	code->attr = attr;
	code->mode_chosen = attr.exclude_user || attr.exclude_kernel;
	return true;
}

static void list_model(pfm_pmu_t id, GPtrArray *names)
{
	pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

	if (pfm.get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
	    pmu.type != PFM_PMU_TYPE_CORE)
		return;
	for (int index = pmu.first_event; index != -1; index = pfm.get_event_next(index)) {
		pfm_event_info_t event = { .size = sizeof(event) };

		if (pfm.get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
			g_ptr_array_add(names, g_strdup_printf("%s::%s", pmu.name, event.name));
	}
}

GPtrArray *event_model_names(void)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	if (load())
		for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
			list_model(id, names);
	return names;
}
