#include "results/flame/frame.h"

#include <string.h>

#include "util/text.h"

static const struct {
	const char *name, *suffix;
} kinds[] = {
	[FRAME_NATIVE] = { "native", "" },
	[FRAME_JIT] = { "jit", "_[j]" },
	[FRAME_KERNEL] = { "kernel", "_[k]" },
	[FRAME_UNRESOLVED] = { "unresolved", "" },
};

static const Frame *intern(FrameKind kind, const char *name)
{
	static GHashTable *by_name[G_N_ELEMENTS(kinds)];
	static GMutex lock;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	if (!by_name[kind])
		by_name[kind] = g_hash_table_new(g_str_hash, g_str_equal);

	Frame *frame = g_hash_table_lookup(by_name[kind], name);
	if (!frame) {
		char *copy = g_strdup(name);

		frame = g_new(Frame, 1);
		*frame = (Frame){ .kind = kind, .name = copy };
		g_hash_table_insert(by_name[kind], copy, frame);
	}
	return frame;
}

const Frame *frame_get(FrameKind kind, const char *name)
{
	g_autoptr(GString) clean = g_string_new(NULL);

	text_append_sentence(clean, name);
	if (clean->len > FRAME_NAME_MAX)
		*g_utf8_find_prev_char(clean->str, clean->str + FRAME_NAME_MAX + 1) = '\0';
	g_strstrip(g_strdelimit(clean->str, ";", ':'));
	return *clean->str ? intern(kind, clean->str) : intern(FRAME_UNRESOLVED, "[unnamed]");
}

const Frame *frame_note(const char *note)
{
	g_autofree char *name = g_strconcat("[", note, "]", NULL);

	return frame_get(FRAME_UNRESOLVED, name);
}

const Frame *frame_parse(const char *folded)
{
	for (FrameKind kind = FRAME_JIT; kind <= FRAME_KERNEL; kind++) {
		if (g_str_has_suffix(folded, kinds[kind].suffix)) {
			g_autofree char *name =
				g_strndup(folded, strlen(folded) - strlen(kinds[kind].suffix));

			return frame_get(kind, name);
		}
	}
	if (*folded == '[' && g_str_has_suffix(folded, "]"))
		return frame_get(FRAME_UNRESOLVED, folded);
	return frame_get(FRAME_NATIVE, folded);
}

const char *frame_suffix(const Frame *frame)
{
	return kinds[frame->kind].suffix;
}

const char *frame_kind_name(FrameKind kind)
{
	return kinds[kind].name;
}

int frame_compare(const Frame *a, const Frame *b)
{
	int order = strcmp(a->name, b->name);

	return order ? order : (int)a->kind - (int)b->kind;
}
