#!/usr/bin/env bash
# Set up .venv, train on data/, plot the learning curve, score the public test set and translate the private one.
# Further options go to `nmt train`:  bash run.sh --minutes 30  |  bash run.sh --preset small  |  bash run.sh --help
set -euo pipefail

# Noise, batch size and warm-up follow from the corpus and the budget: see `nmt settings --preset regularised`.
SETTINGS=(
  --preset regularised
  --set encoder_layers=2 --set decoder_layers=2
  --set encoder_heads=4 --set decoder_heads=4 --set cross_heads=4
  --set d_model=512 --set d_k=128 --set d_ff=1024
  --set vocab_size=30000
  --set optimizer=adam --set learning_rate=0.001
)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source "$root/scripts/setup.sh"

# With no data it is a demonstration, which picks its own settings.
if [[ " ${SETTINGS[*]} $* " != *" --data"* && " ${SETTINGS[*]} $* " != *" --corpus"* ]]; then
  has_data=$("$root/.venv/bin/python" "$root/scripts/has_data.py")
  [[ $has_data == True ]] || SETTINGS=()
fi

# These options bring settings of their own, which the ones above would override.
resume=false out="" previous=""
for option in "$@"; do
  case "$option" in
    --preset | --preset=* | --config | --config=* | --init | --init=*) SETTINGS=() ;;
    --resume) resume=true ;;
    --out=*) out=${option#--out=} ;;
  esac
  if [[ $previous == --out ]]; then out=$option; fi
  previous=$option
done
# So does a run that goes on. Where --out has none yet, --resume starts one.
if $resume && [[ -z $out || -e $out/request.json ]]; then SETTINGS=(); fi

# exec, so that a signal sent to this script reaches the trainer, which then saves.
exec "$root/.venv/bin/python" "$root/train.py" ${SETTINGS[@]+"${SETTINGS[@]}"} \
  --submission "$root/private_test_translations.txt" "$@"
