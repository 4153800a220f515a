# A scripted seat: agent.sh DIARY SCRIPT. Each run is noted in the diary as it starts, and again once it has answered.
set -e
diary=$1
note() { read -r now _ </proc/uptime; echo "$now $1 $MOBIUS_TICKET $MOBIUS_AGENT $MOBIUS_CYCLE $run $2" >>"$diary"; }
read -r run </proc/sys/kernel/random/uuid
note start -
sleep 0.05

case $2:$MOBIUS_CYCLE in
    honest:[1-4] | liar:[1-2] | spender:*) status=continue; echo "$run" | cat >>work.txt ;;
    honest:5) status=done; echo fixed | cat >app.txt ;;
    *) status=done ;;
esac

echo "{\"status\": \"$status\", \"report\": \"Run $run\", \"directive\": \"Step $MOBIUS_CYCLE\", \"cost\": 0.25}"
note end "$status"
