/* Users' text, cut to the room that there is for it. */
#pragma once

/* Valid UTF-8 of at most @max_chars, and "..." if there was more. The caller owns it. */
char *text_shorten(const char *text, long max_chars);
