// Checks the ledger's output with golang.org/x/mod/sumdb, which shares no code with it.
// It reads one JSON case a line, and prints "ok" or the reason for refusing it.
package main

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type testCase struct {
	Key, Receipt, Checkpoint, Earlier string
	Proof                             tlog.TreeProof
}

func open(signed, key string) (tree tlog.Tree, err error) {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return tree, err
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(verifier))
	if err != nil {
		return tree, err
	}
	origin, rest, _ := strings.Cut(opened.Text, "\n")
	if origin != verifier.Name() {
		return tree, errors.New("another log's checkpoint")
	}
	// ParseTree insists on the origin line of Go's own log.
	return tlog.ParseTree([]byte("go.sum database tree\n" + rest))
}

func checkReceipt(receipt, key string) error {
	top, checkpoint, _ := strings.Cut(receipt, "\n\n")
	lines := strings.Split(top, "\n")
	if len(lines) < 3 || lines[0] != "c2sp.org/tlog-proof@v1" {
		return errors.New("not a tlog-proof")
	}
	data, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(lines[1], "extra "))
	if err != nil {
		return err
	}
	index, err := strconv.ParseInt(strings.TrimPrefix(lines[2], "index "), 10, 64)
	if err != nil {
		return err
	}
	proof := make(tlog.RecordProof, len(lines)-3)
	for i := range proof {
		if proof[i], err = tlog.ParseHash(lines[3+i]); err != nil {
			return err
		}
	}
	tree, err := open(checkpoint, key)
	if err != nil {
		return err
	}
	return tlog.CheckRecord(proof, tree.N, tree.Hash, index, tlog.RecordHash(data))
}

func check(c testCase) error {
	if c.Receipt != "" {
		return checkReceipt(c.Receipt, c.Key)
	}
	tree, err := open(c.Checkpoint, c.Key)
	if err != nil || c.Earlier == "" {
		return err
	}
	earlier, err := open(c.Earlier, c.Key)
	if err != nil {
		return err
	}
	return tlog.CheckTree(c.Proof, tree.N, tree.Hash, earlier.N, earlier.Hash)
}

func main() {
	for cases := json.NewDecoder(os.Stdin); cases.More(); {
		var c testCase
		if err := cases.Decode(&c); err != nil {
			panic(err)
		}
		if err := check(c); err != nil {
			fmt.Printf("refused: %q\n", err)
		} else {
			fmt.Println("ok")
		}
	}
}
