#!/bin/sh
# Makes testdata: six utterances of synthetic speech, laid out as LibriSpeech is.
# Needs espeak-ng and sox.
set -eu
cd "$(dirname "$0")"
rm -rf testdata

# chapter SPEAKER CHAPTER VOICE TEXT...
chapter() {
	folder="testdata/$1/$2" prefix="$1-$2" voice=$3 number=0
	shift 3
	mkdir -p "$folder"
	for text; do
		id=$(printf '%s-%04d' "$prefix" "$number")
		espeak-ng -v "$voice" --stdout "$text" |
			sox -V1 --no-dither -t wav - -b 16 -C 8 --comment '' "$folder/$id.flac" gain -12 rate 16000
		echo "$id $text" | tr '[:lower:]' '[:upper:]' >>"$folder/$prefix.trans.txt"
		number=$((number + 1))
	done
}

chapter 1 10 en-us "good morning" "the ferry didn't wait" "rain at last"
chapter 2 20 en-gb "close the gate" "yes" "six jugs of warm milk"
