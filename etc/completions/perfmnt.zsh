#compdef perfmnt
# Completion for zsh. Commands, options and what they take come from --help, keys from
# `check --keys`, and runs from `list`.

local program=${words[1]/#\~\//$HOME/} command=$words[2] line name action MATCH MBEGIN MEND
local -a help specs fields match mbegin mend
local -A listed actions=(
	DIR '_files -/' FILE _files SPEC _files CONFIG _files BASE _files WHERE _files
	RUN _perfmnt_runs SERIES _perfmnt_runs KEY=VALUE _perfmnt_keys
	CMD _cmdstring COMMAND _cmdstring SHELL _cmdstring
)

_perfmnt_runs() {
	local -a rows=(${(f)"$(_call_program runs ${(q)program} list)"})
	local -a names=(last ${rows[2,-1]%%$'\t'*})

	_alternative 'runs:run:compadd -a names' 'directories:directory:_files -/'
}

# The rows of the keys that need no name of the user's.
_perfmnt_key_rows() {
	_call_program keys ${(q)program} check --keys | awk -F'\t' 'NR > 1 && $2 !~ /NAME/'
}

_perfmnt_keys() {
	local -a keys

	for line in ${(f)"$(_perfmnt_key_rows)"}; do
		fields=("${(@ps:\t:)line}")
		[[ $fields[1] == variant ]] || keys+=("${${:-$fields[1].$fields[2]}#run.}:$fields[4]")
	done
	_describe key keys -S=
}

if [[ $command == (-*|*[/\ ]*) ]]; then
	command=bench
	specs=('(- *)--version[Print the version]')
elif (( CURRENT == 2 )) || [[ $command == help ]]; then
	for line in ${(f)"$(_call_program commands ${(q)program} --help)"}; do
		case $line in
		Example*) break ;;
		'  '[a-z]*) name=${${=line}[1]} ;;
		'      '*) specs+=("$name:${line## #}") ;;
		esac
	done
	specs+=("help:Describe a command's options.")
	_describe command specs
	return
else
	shift words
	(( CURRENT-- ))
fi

help=(${(f)"$(_call_program options ${(q)program} help ${(q)command})"})
(( $#help )) || return
specs+=('(- *)--help[Describe the options]')
for line in $help; do
	[[ $line =~ '^ +((-.), )?(--[a-z-]+)(( [A-Z=]+)*)  +(.*)' ]] || continue
	local short=$match[2] long=$match[3] values=$match[4] text=$match[6] choices=' '
	local meaning="[${text//(#m)[][]/\\$MATCH}]"

	if [[ $text =~ '(^|: )(([a-z-]+, )+[a-z-]+ or [a-z-]+)$' ]]; then
		choices="(${${match[2]//,/}/ or / })"
	fi
	action=
	for name in ${=values}; do
		action+=":$name:${actions[$name]:-$choices}"
	done
	listed[$long]=1
	specs+=("*$long${values:+=}$meaning$action" ${short:+"*$short$meaning$action"})
done

[[ $command != bench ]] || for line in ${(f)"$(_perfmnt_key_rows)"}; do
	fields=("${(@ps:\t:)line}")
	[[ $fields[1] == run && $fields[2] != command && -z $listed[--$fields[2]] ]] || continue
	name="--$fields[2]"
	action="[${fields[4]//(#m)[][]/\\$MATCH}]"
	# A key that is off by default is a flag.
	[[ $fields[3] == no ]] && specs+=("$name$action") || specs+=("$name=$action:value: ")
done

# The first placeholder of the usage line that is not an option's.
if [[ ${${help[1]#Usage}//\[(-|OPTIONS)[^]]#\]} =~ '[A-Z]+' ]]; then
	# A bare message would also stand in the way of the options.
	action="_guard '^-*' $MATCH"
	specs+=("*:$MATCH:${actions[$MATCH]:-$action}")
fi
_arguments -S : $specs
