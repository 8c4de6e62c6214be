package audiofile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/melspec-go/melspec/internal/source"
)

// maxSpooled bounds the temporary copy that ffmpeg reads when the input is not a plain file.
const maxSpooled = 16 << 30

// ffmpegDecoder has ffmpeg turn a file into float WAV, and reads that from a pipe.
type ffmpegDecoder struct {
	ctx     context.Context
	options Options
	format  *foreignFormat
	path    string // of the input, or empty if it has none

	left     int64 // how many more values to take from ffmpeg
	spool    *os.File
	command  *exec.Cmd
	messages firstBytes
	output   source.Buffer
	wav      pcmDecoder
}

func (d *ffmpegDecoder) open(in *source.Buffer) (Info, error) {
	info, err := d.start(in)
	if err != nil {
		return Info{}, fmt.Errorf("%s: %w", d.format.name, err)
	}
	info.Format = d.format.name
	return info, nil
}

func (d *ffmpegDecoder) start(in *source.Buffer) (Info, error) {
	program, err := exec.LookPath(cmp.Or(d.options.FFmpeg, "ffmpeg"))
	if err != nil || d.options.NoFFmpeg {
		return Info{}, ErrNeedsFFmpeg
	}
	length, err := d.prepare(in)
	if err != nil {
		return Info{}, err
	}

	command := exec.CommandContext(d.ctx, program, "-nostdin", "-loglevel", "error", "-xerror", "-err_detect", "crccheck+explode",
		"-protocol_whitelist", "file", "-f", d.format.demuxer)
	if d.format == mpegLayer2 {
		command.Args = append(command.Args, "-codec:a", "mp2float") // the default decoder rounds to 16 bits
	}
	command.Args = append(command.Args, "-i", "file:"+d.path,
		"-map", "0:a:0", "-map_metadata", "-1", "-codec:a", "pcm_f32le", "-f", "wav", "pipe:1")
	d.messages = d.messages[:0]
	command.Stderr = &d.messages
	pipe, err := command.StdoutPipe()
	if err != nil {
		return Info{}, err
	}
	if err := command.Start(); err != nil {
		return Info{}, err
	}
	d.command = command
	d.output.ResetSized(pipe, -1)
	if len(d.output.Peek(1)) == 0 {
		if err := d.wait(); err != nil {
			return Info{}, err
		}
	}
	d.wav.format = &pcmFormats[0]
	info, err := d.wav.open(&d.output)
	d.left = min(length, toEnd/maxChannels) * int64(info.Channels)
	return info, err
}

// prepare checks the input, points d.path at a file that holds it, and returns how many samples to keep.
// From a pipe ffmpeg cannot read every MP4, and trims some formats differently.
func (d *ffmpegDecoder) prepare(in *source.Buffer) (length int64, err error) {
	if d.path == "" || in.Offset() > 0 {
		if err := d.copyToSpool(in); err != nil {
			return 0, err
		}
		in = &d.output
	}
	if d.format.check != nil {
		if err := d.format.check(in); err != nil {
			return 0, err
		}
	}
	if d.format.name == oggVorbis {
		if content, length := unendShortVorbis(in); content != nil {
			d.close()
			return length, d.copyToSpool(bytes.NewReader(content))
		}
	}
	return toEnd, nil
}

// copyToSpool copies the rest of in to a temporary file, and puts d.path and d.output on that.
func (d *ffmpegDecoder) copyToSpool(in io.Reader) (err error) {
	if d.spool, err = os.CreateTemp("", "melspec-"); err != nil {
		return err
	}
	size, err := io.Copy(d.spool, io.LimitReader(in, maxSpooled+1))
	if err != nil {
		return err
	}
	if size > maxSpooled {
		return fmt.Errorf("a stream for ffmpeg may have at most %d GiB", maxSpooled>>30)
	}
	d.path = d.spool.Name()
	d.output.ResetSized(io.NewSectionReader(d.spool, 0, size), size)
	return nil
}

func (d *ffmpegDecoder) Read(dst []float32) (int, error) {
	n, err := d.wav.Read(dst)
	for d.left == 0 && err == nil {
		n, err = d.wav.Read(dst)
	}
	n = int(min(int64(n), d.left))
	d.left -= int64(n)
	if errors.Is(err, io.EOF) && d.command != nil {
		if err := errors.Join(d.output.Err(), d.wait()); err != nil {
			return 0, fmt.Errorf("%s, after %d samples: %w", d.format.name, d.wav.endSample(), err)
		}
	}
	return n, err
}

// wait collects ffmpeg's verdict. It exits with 0 after some errors, so any message is a failure.
func (d *ffmpegDecoder) wait() error {
	err := d.command.Wait()
	d.command = nil
	if message, _, _ := strings.Cut(strings.TrimSpace(string(d.messages)), "\n"); message != "" {
		return fmt.Errorf("ffmpeg says %q", strings.TrimSpace(message))
	}
	if err != nil {
		return fmt.Errorf("ffmpeg: %w", err)
	}
	return nil
}

func (d *ffmpegDecoder) lengthIsSure() bool { return false }

func (d *ffmpegDecoder) seek(from, _ int64) (int64, error) { return from, nil }

// close stops ffmpeg and removes the spool. Nothing read depends on how that goes.
func (d *ffmpegDecoder) close() {
	if d.command != nil {
		_ = d.command.Process.Kill()
		_ = d.wait()
	}
	if d.spool != nil {
		_ = d.spool.Close()
		_ = os.Remove(d.spool.Name())
		d.spool = nil
	}
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 1024-len(*b))]...)
	return len(p), nil
}
