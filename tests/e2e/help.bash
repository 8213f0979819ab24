# shellcheck shell=bash
# What perfmnt's --help lists, for the tests that hold other things against it.

listed_commands() {
	perfmnt --help | awk '/^Example/ { exit } /^  [a-z]/ { print $1 }'
}

# listed_options COMMAND: the long ones.
listed_options() {
	perfmnt "$1" --help | awk '/^ +-/ { print $1 ~ /^--/ ? $1 : $2 }'
}
