module github.com/melspec-go/melspec/internal/kernel/_gen

go 1.26.0
