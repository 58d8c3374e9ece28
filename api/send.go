package api

import (
	"strconv"
	"sync"

	"github.com/labstack/echo/v4"
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// sendAppended sends the JSON that build appends to a reused buffer. If build
// fails, nothing is sent.
func sendAppended(c echo.Context, build func([]byte) ([]byte, error)) error {
	buffer, _ := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	body, err := build((*buffer)[:0])
	if err != nil {
		return err
	}
	*buffer = body
	return sendJSON(c, body)
}

// measuredBytes is the longest body of which net/http finds the length itself.
const measuredBytes = 2048

// sendJSON gives the length, without which a large body would go in chunks.
func sendJSON(c echo.Context, body []byte) error {
	header := c.Response().Header()
	header[echo.HeaderContentType] = jsonType
	if len(body) > measuredBytes {
		header[echo.HeaderContentLength] = []string{strconv.Itoa(len(body))}
	}
	_, _ = c.Response().Write(body) // it fails only if the client has gone
	return nil
}
