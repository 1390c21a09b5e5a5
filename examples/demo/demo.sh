#!/usr/bin/env bash
# Trains an English-German translator on LibreOffice's interface text, and tries it out.
# Usage: demo.sh WEFT_NMT FOLDER [flags for train]
set -euo pipefail
nmt=$(realpath "$1") here=$(dirname "$(realpath "$0")")
mkdir -p "$2" && cd "$2"
shift 2

echo "The text is the work of LibreOffice's contributors and German translators (MPL-2.0)." >&2
if [[ ! -d catalogues ]]; then
  rm -rf ./*.deb unpacking
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download libreoffice-l10n-de || {
    echo "demo: cannot download libreoffice-l10n-de. Run 'sudo apt-get update' and try again," \
      "or put its .mo files in $PWD/catalogues" >&2
    exit 1
  }
  dpkg-deb --extract libreoffice-l10n-de_*.deb unpacking
  mv unpacking catalogues
fi
python3 "$here/make_corpus.py" catalogues .

"$nmt" train --src train.en --tgt train.de --valid-src valid.en --valid-tgt valid.de \
  --model model --overwrite "$@"
"$nmt" translate --model model <test.en >test.out

paste test.en test.de test.out |
  awk -F'\t' 'length($1) > 25 && length($1) < 80 && shown++ < 8 {
    printf "\nEnglish  %s\nHuman    %s\nWeft     %s\n", $1, $2, $3 }'
printf '\nOn %s strings that it has not seen:\n' "$(wc -l <test.en)"
"$nmt" bleu test.de <test.out
printf '\nTry your own:\n  echo "Select a file to open." | %q translate --model %q\n' "$nmt" "$PWD/model"
