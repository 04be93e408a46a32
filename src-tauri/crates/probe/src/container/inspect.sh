# The agent's status, this machine's CA certificates, then those among them that were added to it.
if [ -x "$agent" ]; then printf 'status %s\n' "$("$agent" status 2>/dev/null)"; fi
cat "$bundle" 2>/dev/null
printf '\nadded\n'
find "$anchors" -type f -exec cat {} \; -exec echo \; 2>/dev/null
printf '\nend\n'
