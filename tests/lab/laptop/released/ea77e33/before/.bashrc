# mine
alias k=kubectl
export NO_PROXY=.mine.test
