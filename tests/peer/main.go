// Checks Cutcard's proofs with Go's transparency-log packages, and no code of Cutcard's.
//
// Usage: peer KEY_FILE OLD_CHECKPOINT CONSISTENCY_FILE EVIDENCE_FILE...
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type event struct {
	Position, Version   int64
	Stream, Topic, Body string
	LeafHash            tlog.Hash `json:"leaf_hash"`
	Proof               tlog.RecordProof
}

type file struct {
	Checkpoint, Contents string
	Events               []event
	HoleCards            []event `json:"hole_cards"`
	Proof                tlog.TreeProof
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func read(path string) (f file) {
	check(json.Unmarshal(must(os.ReadFile(path)), &f))
	return
}

// tlog.ParseTree takes only the origin of Go's own log.
func head(signed string, keys note.Verifiers) tlog.Tree {
	lines := strings.Split(must(note.Open([]byte(signed), keys)).Text, "\n")
	return tlog.Tree{N: must(strconv.ParseInt(lines[1], 10, 64)), Hash: must(tlog.ParseHash(lines[2]))}
}

func leaf(e event) tlog.Hash {
	var data []byte
	for _, field := range []string{e.Stream, fmt.Sprint(e.Version), e.Topic, e.Body} {
		data = append(data, fmt.Sprintf("%d:%s,", len(field), field)...)
	}
	return tlog.RecordHash(data)
}

func main() {
	key := strings.TrimSpace(string(must(os.ReadFile(os.Args[1]))))
	keys := note.VerifierList(must(note.NewVerifier(key)))

	old, growth := head(string(must(os.ReadFile(os.Args[2]))), keys), read(os.Args[3])
	later := head(growth.Checkpoint, keys)
	check(tlog.CheckTree(growth.Proof, later.N, later.Hash, old.N, old.Hash))

	proofs := 0
	for _, path := range os.Args[4:] {
		evidence := read(path)
		tree := head(evidence.Checkpoint, keys)
		must(note.Open([]byte(evidence.Contents), keys))
		for _, e := range evidence.Events {
			check(tlog.CheckRecord(e.Proof, tree.N, tree.Hash, e.Position-1, leaf(e)))
			proofs++
		}
		for _, e := range evidence.HoleCards {
			check(tlog.CheckRecord(e.Proof, tree.N, tree.Hash, e.Position-1, e.LeafHash))
			proofs++
		}
	}
	fmt.Printf("Go accepts the growth from %d to %d, and %d inclusion proofs.\n", old.N, later.N, proofs)
}
