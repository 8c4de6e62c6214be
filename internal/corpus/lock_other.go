//go:build !unix || aix

package corpus

import "os"

func tryLock(*os.File, bool) bool { return true }
