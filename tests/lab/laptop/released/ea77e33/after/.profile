[ -n "$BASH_VERSION" ] && . "$HOME/.bashrc"
if [ -r ~/.local/state/clearway/env.sh ]; then . ~/.local/state/clearway/env.sh; fi # Added by Clearway
