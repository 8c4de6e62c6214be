//go:build race

package melspec_test

const raceDetector = true
