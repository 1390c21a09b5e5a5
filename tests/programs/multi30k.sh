#!/usr/bin/env bash
# Trains on Multi30k with the default settings, and checks test2016's greedy BLEU.
# Usage: multi30k.sh WEFT_NMT [DEVICE [PRECISION]]
# WEFT_DATA_DIR holds multi30k/{train,val,test2016}.tok.{en,de}.
set -euo pipefail
[[ -n ${WEFT_DATA_DIR:-} ]] || exit 77
device=${2:-cpu}
"$1" bleu --device "$device" <(echo a) <<<a >/dev/null || [[ $device == cpu ]] || exit 77
data=$WEFT_DATA_DIR/multi30k
model=$(mktemp -d)
trap 'rm -rf "$model"' EXIT

"$1" train --device "$device" --precision "${3:-f32}" \
  --src "$data/train.tok.en" --tgt "$data/train.tok.de" \
  --valid-src "$data/val.tok.en" --valid-tgt "$data/val.tok.de" --model "$model"
"$1" translate --device "$device" --model "$model" --beam 1 <"$data/test2016.tok.en" |
  "$1" bleu --tokenize none "$data/test2016.tok.de" | awk '{ print; exit $3 < 34.5 }'
