#!/usr/bin/env bash
# Trains a preset with its default settings, and checks its score on held-out text.
# Usage: language_quality.sh WEFT_LM char|lstm [DEVICE [PRECISION]]
# WEFT_DATA_DIR holds tinyshakespeare/input.txt and ptb/ptb.{train,valid,test}.txt.
set -euo pipefail
[[ -n ${WEFT_DATA_DIR:-} ]] || exit 77
lm=$1 preset=$2 device=${3:-cpu}
"$(dirname "$lm")/weft-bench" --device "$device" --list-ops >/dev/null || [[ $device == cpu ]] || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [[ $preset == char ]]; then
  head -c 1003854 "$WEFT_DATA_DIR/tinyshakespeare/input.txt" >"$work/train"  # the first 90%
  tail -c +1003855 "$WEFT_DATA_DIR/tinyshakespeare/input.txt" >"$work/valid"
  ln -s valid "$work/test"
  windows=(--stride 64) measure=loss most=1.92
else
  for part in train valid test; do cp "$WEFT_DATA_DIR/ptb/ptb.$part.txt" "$work/$part"; done
  windows=() measure=perplexity most=120
fi

"$lm" train --device "$device" --precision "${4:-f32}" --preset "$preset" \
  --text "$work/train" --valid "$work/valid" --model "$work/model"
"$lm" score --device "$device" --model "$work/model" "${windows[@]}" <"$work/test" |
  tee /dev/stderr | grep -oP "\"$measure\":\K[0-9.]+" | awk -v most="$most" '{ exit $1 > most }'
