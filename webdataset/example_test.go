package webdataset_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/webdataset"
)

func Example() {
	var shard bytes.Buffer
	w := webdataset.NewWriter(&shard)
	err := w.Write(&webdataset.Sample{
		Key: webdataset.Key("café", "take 1.opus"), Class: 7, Word: "café",
		Spectrogram: melspec.Spectrogram{Data: make([]float32, 32*128), Frames: 32, Bands: 128},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	var decoder webdataset.Decoder
	var s webdataset.Sample
	for record, err := range webdataset.ReadStream(&shard) {
		if err != nil {
			log.Fatal(err)
		}
		if err := decoder.Decode(&s, record); err != nil {
			log.Fatal(err)
		}
		fmt.Println(s.Key, s.Class, s.Word, s.Spectrogram.Frames)
	}
	// Output: café/take%201%2Eopus 7 café 32
}

func ExampleRead() {
	for record, err := range webdataset.Read("testdata/python.tar", webdataset.ReadOptions{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s %s\n", record.Key, record.Fields["cls"])
	}
	// Output:
	// apple_0000 0
	// zebra_0001 1
}

func ExampleIndex() {
	index, err := webdataset.NewIndex("testdata/python.tar")
	if err != nil {
		log.Fatal(err)
	}
	last, err := index.Record(index.Len() - 1)
	fmt.Println(last.Key, err)
	// Output: zebra_0001 <nil>
}

func ExampleExpand() {
	fmt.Println(webdataset.Expand("{en,de}/shard-{09..10}.tar"))
	// Output: [en/shard-09.tar en/shard-10.tar de/shard-09.tar de/shard-10.tar] <nil>
}
