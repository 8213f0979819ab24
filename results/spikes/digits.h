/* Whole numbers as programs and spreadsheets write them, with or without thousands separators. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/*
 * All of the text from @start to @end, up to INT64_MAX. Groups may be parted by commas, dots,
 * apostrophes, underscores or any kind of space. "1,5" and "1.234" look like fractions, and fail.
 */
bool digits_parse(const char *start, const char *end, uint64_t *value);
/*
 * The fast way to the plain digits just before @end. Gives how many there are, or 0 if they are
 * too near @start or too many, and only digits_parse() can tell.
 */
size_t digits_parse_last(const char *start, const char *end, uint64_t *value);

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Eight bytes, of which the first is the lowest. */
static inline uint64_t digits_load(const char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return GUINT64_FROM_LE(word);
}

/* The digits that end the eight bytes at @at, all in one word and without a branch for each. */
static inline unsigned digits_parse_word(const char *at, uint64_t *value)
{
	uint64_t word = digits_load(at) ^ EACH_BYTE('0');

	/* The top bit of each byte that is above 9. The text's last byte is the word's highest. */
	uint64_t others = (((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80);
	unsigned count = others ? __builtin_clzll(others) / 8 : 8;

	word = count ? word >> (64 - 8 * count) << (64 - 8 * count) : 0;
	/* Neighbours join into numbers of two, four and then eight digits. */
	word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
	word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
	*value = (word * 10000 + (word >> 32)) & 0xffffffff;
	return count;
}
