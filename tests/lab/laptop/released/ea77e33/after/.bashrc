# mine
alias k=kubectl
export NO_PROXY=.mine.test
if [ -r ~/.local/state/clearway/env.sh ]; then . ~/.local/state/clearway/env.sh; fi # Added by Clearway
