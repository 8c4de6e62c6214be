package main

// #include "melspec.h"
import "C"

import (
	"github.com/melspec-go/melspec/internal/settings"
	"github.com/melspec-go/melspec/pretrained"
)

//export melspec_model
func melspec_model(path, preset C.melspec_text, json **C.char) *C.melspec_error {
	return run(func() error {
		model, err := pretrained.Load(C.GoString(path), C.GoString(preset))
		if err != nil {
			return err
		}
		return giveJSON(json, map[string]any{"model": model.Config, "layout": settings.LayoutName(model.MelMajor)})
	})
}

//export melspec_model_files
func melspec_model_files(json **C.char) *C.melspec_error {
	return run(func() error { return giveJSON(json, pretrained.HubFiles) })
}
