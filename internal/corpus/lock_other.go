//go:build !unix || aix

package corpus

import "os"

func isTaken(*os.File) bool { return false }
