# shellcheck shell=bash
# Completion for bash. Commands, options and what they take come from --help, keys from
# `check --keys`, and runs from `list`. The helpers see _perfmnt's $program and $word.

_perfmnt_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$word")
}

_perfmnt_commands() {
	"$program" --help 2>/dev/null | sed -n '/^Example/q; s/^  \([a-z]\+\).*/\1/p'
}

# _perfmnt_keys PROGRAM: what that awk program prints of the keys that need no name of the user's.
_perfmnt_keys() {
	"$program" check --keys 2>/dev/null | awk -F'\t' "NR == 1 || \$2 ~ /NAME/ { next } $1"
}

# _perfmnt_value PLACEHOLDER [DESCRIPTION]
# shellcheck disable=SC2016 # awk programs
_perfmnt_value() {
	local choices='(^|: )(([a-z-]+, )+[a-z-]+ or [a-z-]+)$'

	case $1 in
	DIR) compopt -o dirnames ;;
	FILE | SPEC | CONFIG | BASE | WHERE) compopt -o default ;;
	RUN | SERIES)
		compopt -o plusdirs -o filenames
		_perfmnt_offer "last $("$program" list 2>/dev/null | awk 'NR > 1 { print $1 }')"
		;;
	CMD | COMMAND | SHELL)
		compopt -o default
		[[ $word == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
		;;
	KEY=VALUE)
		compopt -o nospace
		_perfmnt_offer "$(_perfmnt_keys '$1 != "variant" { print ($1 == "run" ? "" : $1 ".") $2 "=" }')"
		;;
	*) [[ ! ${2:-} =~ $choices ]] || _perfmnt_offer "$(sed 's/,//g; s/ or / /' <<<"${BASH_REMATCH[2]}")" ;;
	esac
}

_perfmnt() {
	local program=${1/#\~\//$HOME/} word=$2 previous=$3 command=${COMP_WORDS[1]} help words=--help

	if [[ $command == -* || $command == *[/\ ]* ]]; then
		command=bench
		((COMP_CWORD > 1)) || words+=' --version'
	elif ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		_perfmnt_offer "$(_perfmnt_commands) help"
		return
	fi

	help=$("$program" help "$command" 2>/dev/null) || return
	# Bash makes three words of --option=value.
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

	local line option='^ +((-.), )?(--[a-z-]+)( ([A-Z=]+)( [A-Z]+)*)?  +(.*)'
	while IFS= read -r line; do
		[[ $line =~ $option ]] || continue
		words+=" ${BASH_REMATCH[3]}"
		if [[ ${BASH_REMATCH[5]} &&
			($previous == "${BASH_REMATCH[2]}" || $previous == "${BASH_REMATCH[3]}") ]]; then
			_perfmnt_value "${BASH_REMATCH[5]}" "${BASH_REMATCH[7]}"
			return
		fi
	done <<<"$help"

	if [[ $word == -* ]]; then
		# shellcheck disable=SC2016 # an awk program
		[[ $command != bench ]] || words+=" $(_perfmnt_keys '$1 == "run" && $2 != "command" { print "--" $2 }')"
		_perfmnt_offer "$words"
	else
		# The first placeholder of the usage line that is not an option's.
		_perfmnt_value "$(sed -E 's/\[(-|OPTIONS)[^]]*\]//g; s/^Usage[^A-Z]*([A-Z]+).*/\1/; q' <<<"$help")"
	fi
}

complete -F _perfmnt perfmnt
