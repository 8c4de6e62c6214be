// Package melspec turns audio into mel spectrograms, with the numbers of the
// tool that a model was trained with: librosa, torchaudio, Kaldi or Whisper.
//
// A [Config] decides every value. Take one from a preset such as [Librosa] or
// [Whisper], and give it to [New]. The [Processor] then takes audio at any rate
// and with any number of channels:
//
//   - a clip: [Processor.Process], or [Processor.ProcessInto] to reuse memory;
//   - a file or other [Source]: [Processor.ProcessSource], or, if the result is
//     too large for memory, [Processor.ProcessInPieces];
//   - many clips, padded into one tensor: [Processor.ProcessBatch];
//   - live audio: [Processor.NewStream], or [Processor.NewRecording] to get the
//     result at the end.
//
// Each stage also works alone: [Downmix], [Resampler], [Window], [STFT],
// [MelBank], [PowerToDB], [AmplitudeToDB], [PCEN], [Cepstrum], [Normalize],
// [Deltas] and [Stack].
//
// The package opens no files; package audiofile reads them.
package melspec
