#include "fs/fuse/version.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "fs/fuse/hold.h"
#include "fs/jobs/live.h"

typedef struct {
	/* NULL before it is rendered, and after it is retired. */
	GBytes *text;
	const Rendered *rendered;
	uint64_t rendered_ns, generation, inputs;
	User *charged_to;
	unsigned opens;
	bool retired;
} Version;

static int set_text(const Call *call, Version *version, GBytes *text)
{
	User *user = daemon_user(call->daemon, call->uid);

	if (user->version_bytes > VERSION_BYTES_MAX)
		return ENFILE;
	version->text = g_bytes_ref(text);
	version->charged_to = user;
	user->version_bytes += g_bytes_get_size(text);
	return 0;
}

static void drop_text(Version *version)
{
	if (version->text)
		version->charged_to->version_bytes -= g_bytes_get_size(version->text);
	g_clear_pointer(&version->text, g_bytes_unref);
}

static int need_text(Call *call, Version *version)
{
	if (version->text)
		return 0;
	/* The kernel answers this by looking the name up again. */
	if (version->retired)
		return ESTALE;

	g_autoptr(GString) out = g_string_new(NULL);
	int result = version->rendered->render(call, out);
	if (result != 0)
		return result;

	g_autoptr(GBytes) text = g_string_free_to_bytes(g_steal_pointer(&out));
	version->rendered_ns = clock_now_ns();
	version->generation = call->daemon->catalog->generation;
	return set_text(call, version, text);
}

static int stat_version(Call *call, Node *node, Attributes *attributes)
{
	Version *version = node->data;
	int result = node == call->node ? need_text(call, version) : 0;

	if (version->text) {
		attributes->st.st_size = (off_t)g_bytes_get_size(version->text);
		attributes->seconds = CACHE_SECONDS;
	}
	/* `ls -l` must work for a process that is refused the content. */
	return result == EPERM ? 0 : result;
}

static int open_version(Call *call)
{
	Version *version = call->node->data;
	int result = need_text(call, version);

	/* The kernel may still believe the size of 0 that a lookup gave before the rendering. */
	call->file.direct_io = version->rendered != NULL;
	call->file.keep_cache = true;
	version->opens += result == 0;
	return result;
}

static int read_version(Call *call)
{
	const Version *version = call->node->data;
	size_t size;
	const char *bytes = g_bytes_get_data(version->text, &size);

	return call_reply_part(call, bytes, size);
}

static void release_version(Call *call)
{
	Version *version = call->node->data;

	if (--version->opens == 0 && version->retired)
		drop_text(version);
}

static void clear_version(Node *node)
{
	drop_text(node->data);
	g_free(node->data);
}

static const NodeType version_type = {
	.stat = stat_version,
	.open = open_version,
	.read = read_version,
	.release = release_version,
	.clear = clear_version,
};

static Node *new_version(const Call *call, const Version *version)
{
	Node *node = node_new(call->node, call->data, &version_type, S_IFREG | 0644);

	node->data = g_memdup2(version, sizeof(*version));
	return node;
}

static int lookup_text(Call *call, GBytes *text, Node **child)
{
	Node *current = node_child(call->node, call->data, &version_type);
	const Version *known = current ? current->data : NULL;
	Version version = { 0 };

	if (known && known->text && !known->retired &&
	    (known->text == text || g_bytes_equal(known->text, text))) {
		*child = current;
		return 0;
	}

	int result = set_text(call, &version, text);
	if (result == 0)
		*child = new_version(call, &version);
	return result;
}

int version_lookup(Call *call, const char *bytes, size_t size, Node **child)
{
	g_autoptr(GBytes) text = g_bytes_new(bytes, size);

	return lookup_text(call, text, child);
}

int version_lookup_held(Call *call, GBytes *text, Node **child)
{
	int result = lookup_text(call, text, child);

	if (result == 0)
		hold_add(call, *child);
	return result;
}

Node *version_held(const Call *call)
{
	const Hold *hold = hold_find(call, call->node, call->data);

	return hold && hold->node->type == &version_type ? hold->node : NULL;
}

void version_retire(Node *node)
{
	if (node->type != &version_type)
		return;

	Version *version = node->data;
	version->retired = true;
	if (version->opens == 0)
		drop_text(version);
}

/* Whether @node may be shown to the caller, if it is to be no older than @age_ns. */
static bool is_current_for(const Call *call, const Node *node, uint64_t age_ns, uint64_t inputs)
{
	const Version *version = node ? node->data : NULL;

	if (!version || (version->rendered->private && node->uid != call->uid))
		return false;
	if (version->rendered->inputs)
		return version->inputs == inputs;
	return !version->text || (version->generation == call->daemon->catalog->generation &&
				  call->arrived_ns - version->rendered_ns < age_ns);
}

int version_lookup_rendered(Call *call, const Rendered *rendered, Node **child)
{
	uint64_t inputs = rendered->inputs ? rendered->inputs(call) : 0;

	*child = version_held(call);
	if (is_current_for(call, *child, UINT64_MAX, inputs))
		return 0;

	*child = node_child(call->node, call->data, &version_type);
	if (!is_current_for(call, *child, LIVE_FRESH_NS / 2, inputs)) {
		*child = new_version(call, &(Version){ .rendered = rendered, .inputs = inputs });
		if (rendered->private) {
			(*child)->uid = call->uid;
			(*child)->mode = S_IFREG | 0600;
		}
	}
	hold_add(call, *child);
	return 0;
}
