/* perfmnt.conf: a BOM and CRLF make no difference. */
#include "fs/config.h"

#include "tests/fuzz/fuzz.h"

#define BOM "\xef\xbb\xbf"

void fuzz_one(const char *data, size_t size)
{
	g_auto(Config) config = { 0 };
	g_auto(Config) from_windows = { 0 };
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) windows_error = NULL;
	g_autoptr(GString) text = g_string_new_len(data, (gssize)size);
	bool ok = config_parse(&config, data, size, &error);

	if (!g_str_has_prefix(text->str, BOM))
		g_string_prepend(text, BOM);
	g_string_replace(text, "\n", "\r\n", 0);
	config_parse(&from_windows, text->str, text->len, &windows_error);
	fuzz_assert_same_error(error, windows_error);
	if (!fuzz_outcome(ok, &error))
		return;
	g_assert_cmpuint(config.writers, ==, from_windows.writers);
	g_assert_cmpuint(config.readers, ==, from_windows.readers);
	g_assert_cmpint(config.confined, ==, from_windows.confined);
	g_assert_cmpstrv(config.monitor_events, from_windows.monitor_events);
}
