# shellcheck shell=bash
# Completion for bash. Commands, options and what they take all come from --help.

# _perfmnt_value PLACEHOLDER
_perfmnt_value() {
	case $1 in
	DIR | RUN) compopt -o dirnames ;;
	FILE | SPEC | CONFIG | BASE) compopt -o default ;;
	esac
}

_perfmnt() {
	local program=${1/#\~\//$HOME/} word=$2 previous=$3 help words

	if ((COMP_CWORD == 1)); then
		words=$("$program" --help 2>/dev/null | sed -n '/^Example/q; s/^  \([a-z]\+\).*/\1/p')
		[[ $word != -* ]] || words='--help --version'
		mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
		return
	fi

	help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return
	# Bash makes three words of --option=value.
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

	local line option='^ +((-.), )?(--[a-z-]+)( ([A-Z=]+) )?'
	words=--help
	while IFS= read -r line; do
		[[ $line =~ $option ]] || continue
		words+=" ${BASH_REMATCH[3]}"
		if [[ ${BASH_REMATCH[5]} &&
			($previous == "${BASH_REMATCH[2]}" || $previous == "${BASH_REMATCH[3]}") ]]; then
			_perfmnt_value "${BASH_REMATCH[5]}"
			return
		fi
	done <<<"$help"

	if [[ $word == -* ]]; then
		mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
	else
		# The first placeholder of the usage line that is not an option's.
		_perfmnt_value "$(sed -E 's/\[-[^]]*\]//g; s/^Usage[^A-Z]*([A-Z]+).*/\1/; q' <<<"$help")"
	fi
}

complete -F _perfmnt perfmnt
