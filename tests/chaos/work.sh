# `sh work.sh ROLE`: every process of flow.yaml. Each notes its own start, and each push that was acknowledged.
set -eu
role=$1
echo "$FOXFLOW_NODE_ID $role $FOXFLOW_ATTEMPT" >> "$FOXFLOW_RUN_ID.starts"
starts=$(grep -c "^$FOXFLOW_NODE_ID $role " "$FOXFLOW_RUN_ID.starts")
result="{\"by\": \"$FOXFLOW_NODE_ID\", \"start\": $starts}"

case $role in
command)
  echo "$result"
  ;;
fails-once)
  [ "$starts" -gt 1 ]
  echo "$result"
  ;;
held)
  until [ -e "$FOXFLOW_RUN_ID.released" ]; do sleep 0.05; done
  echo released
  ;;
agent)
  echo "working on $FOXFLOW_NODE_ID"
  foxflow flow output "$FOXFLOW_RUN_ID" --node "$FOXFLOW_NODE_ID" --data "$result"
  echo "$result" >> "$FOXFLOW_RUN_ID.acknowledged"
  ;;
esac
