#compdef perfmnt
# Completion for zsh. Commands, options and what they take all come from --help.

local program=${words[1]/#\~\//$HOME/} line name action MATCH MBEGIN MEND
local -a help specs match mbegin mend
local -A actions=(DIR '_files -/' RUN '_files -/' FILE _files SPEC _files CONFIG _files BASE _files)

if (( CURRENT == 2 )); then
	for line in ${(f)"$(_call_program commands ${(q)program} --help)"}; do
		case $line in
		Example*) break ;;
		'  '[a-z]*) name=${${=line}[1]} ;;
		'      '*) specs+=("$name:${line## #}") ;;
		esac
	done
	[[ $PREFIX != -* ]] || specs=('--help:List the commands' '--version:Print the version')
	_describe command specs
	return
fi

help=(${(f)"$(_call_program options ${(q)program} ${(q)words[2]} --help)"})
(( $#help )) || return
specs=('(- *)--help[Describe the options]')
for line in $help; do
	[[ $line =~ '^ +((-.), )?(--[a-z-]+)( ([A-Z=]+))? +(.*)' ]] || continue
	local short=$match[2] long=$match[3] value=$match[5] meaning="[${match[6]//(#m)[][]/\\$MATCH}]"

	action=${value:+:$value:${actions[$value]:- }}
	specs+=("*$long${value:+=}$meaning$action" ${short:+"*$short$meaning$action"})
done

# The first placeholder of the usage line that is not an option's.
if [[ ${${help[1]#Usage}//\[-[^]]#\]} =~ '[A-Z]+' ]]; then
	specs+=("*:$MATCH:${actions[$MATCH]:- }")
fi
shift words
(( CURRENT-- ))
_arguments -S : $specs
