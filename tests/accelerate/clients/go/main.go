// Runs a model on ones with onnxruntime_go, and prints the outputs' sum: client MODEL LIBRARY.
package main

import (
	"fmt"
	"log"
	"os"

	ort "github.com/yalue/onnxruntime_go"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func sum(model string) (total float64) {
	ort.SetSharedLibraryPath(os.Args[2])
	check(ort.InitializeEnvironment())
	defer func() { check(ort.DestroyEnvironment()) }()
	session, err := ort.NewDynamicAdvancedSession(model, []string{"x"}, []string{"y"}, nil)
	check(err)
	defer func() { check(session.Destroy()) }()

	x, err := ort.NewEmptyTensor[float32](ort.NewShape(1, 32, 24, 24))
	check(err)
	for at := range x.GetData() {
		x.GetData()[at] = 1
	}
	outputs := []ort.Value{nil}
	check(session.Run([]ort.Value{x}, outputs))
	for _, value := range outputs[0].(*ort.Tensor[float32]).GetData() {
		total += float64(value)
	}
	check(x.Destroy())
	check(outputs[0].Destroy())
	return total
}

func main() {
	// Twice, since the binding closes the library along with its environment.
	sum(os.Args[1])
	fmt.Println(sum(os.Args[1]))
}
