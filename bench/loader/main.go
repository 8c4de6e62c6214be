// Command loader is melspec's side of bench/loader.py. For each line of its
// input it runs an epoch, and prints the clips, frames and labels that it got
// and the bytes that it allocated.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/loader"
)

func main() {
	o := loader.Options{Shuffle: true, MelMajor: true}
	flag.IntVar(&o.BatchSize, "batch", 32, "clips in a batch")
	flag.BoolVar(&o.PerBatch, "per-batch", false, "compute features at collation")
	flag.Parse()
	if err := serve(flag.Arg(0), o); err != nil {
		log.Fatal(err)
	}
}

func serve(corpus string, o loader.Options) error {
	config := melspec.Torchaudio(16000)
	config.STFT.HopLength, config.Log.TopDB = 160, 80
	processor, err := melspec.New(config)
	if err != nil {
		return err
	}
	data, err := loader.LibriSpeech(corpus)
	if err != nil {
		return err
	}
	batches, err := loader.New(data, processor, o)
	if err != nil {
		return err
	}
	requests := bufio.NewScanner(os.Stdin)
	for epoch := 0; requests.Scan(); epoch++ {
		clips, frames, labels, before := 0, 0, 0, allocated()
		for batch, err := range batches.Epoch(context.Background(), epoch) {
			if err != nil {
				return err
			}
			for i := range batch.Len() {
				clips, frames, labels = clips+1, frames+batch.Lengths[i], labels+batch.LabelLengths[i]
			}
			batch.Release()
		}
		fmt.Println(clips, frames, labels, allocated()-before)
	}
	return requests.Err()
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}
