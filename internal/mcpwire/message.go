package mcpwire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/internal/rawjson"
)

// Names in the protocol that a proxy has to know, beside the greetings and those in [card.Lists].
const (
	MethodInitialized = "notifications/initialized"
	MethodCancelled   = "notifications/cancelled"

	// MetaVersion is the key in _meta under which a request without a session
	// names its protocol version.
	MetaVersion = "io.modelcontextprotocol/protocolVersion"
)

// maxMessageBytes leaves room for a tool's result with large files in it.
const maxMessageBytes = 64 << 20

// Message is a JSON-RPC message with every value as it was sent. The SDK's type
// would round a large id and drop unknown members.
type Message struct {
	// Method is empty in a response, and ID in a notification.
	Method                    string
	ID, Params, Result, Error jsontext.Value
	// Unknown are the members that JSON-RPC does not define.
	Unknown rawjson.Object
	// Tool is the definition of the tool that a request calls. It is not sent,
	// but says which arguments HTTP repeats in headers.
	Tool jsontext.Value
	// failure is why the transport failed a call. It is not sent; see [Message.Err].
	failure error
	// memory is all the text that the message was read from, if it shares that with no other.
	memory []byte
}

// Conn carries messages to and from a peer. Write is safe for concurrent use.
type Conn interface {
	// Read can go on after a [*MessageError], and after no other.
	Read() (Message, error)
	Write(Message) error
	// Close ends the connection in good order, and waits a short while for the peer.
	Close() error
}

// A Dialer connects to a server. When the context ends, so does the connection,
// at once and without a message to the peer.
type Dialer func(lifetime context.Context) (Conn, error)

// MessageError is a message that was refused because it is malformed, or because
// two parsers could read it differently.
type MessageError struct {
	// ID is the id that the message seems to have, if any.
	ID jsontext.Value
	// Request means that it seems to have a method.
	Request bool
	Err     error
}

func (e *MessageError) Error() string { return "a message was refused: " + e.Err.Error() }
func (e *MessageError) Unwrap() error { return e.Err }

// ParseMessage reads one message, and no batch. The result shares memory with the
// text. The error is always a [*MessageError].
func ParseMessage(text []byte) (Message, error) {
	object, err := rawjson.ReadObject(text, "jsonrpc", "id", "method", "params", "result", "error")
	var m Message
	for _, member := range object {
		switch member.Name {
		case "jsonrpc":
		case "method":
			m.Method = object.Text("method")
		case "id":
			m.ID = member.Value
		case "params":
			m.Params = member.Value
		case "result":
			m.Result = member.Value
		case "error":
			m.Error = member.Value
		default:
			m.Unknown = append(m.Unknown, member)
		}
	}
	// Some peers write out the half of a response that they do not use.
	if isNull(m.Error) {
		m.Error = nil
	} else if m.Error != nil && isNull(m.Result) {
		m.Result = nil
	}
	if err == nil && (m.Result != nil && m.Error != nil || (m.Method == "") == (m.Result == nil && m.Error == nil)) {
		err = errors.New("it needs exactly one of method, result and error")
	}
	if err != nil {
		return Message{}, &MessageError{m.ID, m.Method != "", err}
	}
	return m, nil
}

func isNull(value jsontext.Value) bool { return string(value) == "null" }

// IsCall reports whether the message asks for a response.
func (m Message) IsCall() bool { return m.Method != "" && m.ID != nil }

// Parameters returns the members of the params, if those are an object.
func (m Message) Parameters() rawjson.Object {
	params, err := rawjson.ReadObject(m.Params)
	if err != nil {
		return nil
	}
	return params
}

// Answer returns the response with which a request succeeds.
func (m Message) Answer(result rawjson.Object) Message {
	return Message{ID: m.ID, Result: result.JSON()}
}

// Fail returns the response with which a request fails.
func (m Message) Fail(code int, text string, more ...rawjson.Member) Message {
	failure := rawjson.Object{{Name: "code", Value: jsontext.Value(strconv.Itoa(code))}, {Name: "message", Value: rawjson.String(text)}}
	return Message{ID: m.ID, Error: append(failure, more...).JSON()}
}

// failedBy returns the response for a call that the transport could not complete.
func (m Message) failedBy(err error) Message {
	response := m.Fail(jsonrpc.CodeInternalError, err.Error())
	if status, ok := errors.AsType[*StatusError](err); ok && status.refusal != nil {
		response.Error = status.refusal
	} else if errors.Is(err, errSilent) {
		response = m.Fail(jsonrpc.CodeMethodNotFound, err.Error()) // on which every client falls back
	}
	response.failure = err
	return response
}

// Err returns nil unless the message is a response with an error. The server's own
// error is a [*jsonrpc.Error]. A transport's may be [ErrNeverRan], a [*RedirectError]
// or a [*StatusError].
func (m Message) Err() error {
	switch {
	case m.Error == nil:
		return nil
	case m.failure != nil:
		return m.failure
	}
	return readError(m.Error)
}

// readError makes the best of an error of any shape, such as a bare string.
func readError(text jsontext.Value) *jsonrpc.Error {
	members, _ := rawjson.ReadObject(text)
	code, _ := strconv.ParseInt(string(members.Get("code")), 10, 64)
	return &jsonrpc.Error{Code: code, Message: cmp.Or(members.Text("message"), string(text)), Data: []byte(members.Get("data"))}
}

// JSON returns the message as one line, without the line's end.
func (m Message) JSON() []byte { return oneLine(m.members().JSON()) }

func (m Message) members() rawjson.Object {
	object := rawjson.Object{{Name: "jsonrpc", Value: jsontext.Value(`"2.0"`)}}
	if m.Method != "" {
		object = append(object, rawjson.Member{Name: "method", Value: rawjson.String(m.Method)})
	}
	for _, member := range []rawjson.Member{{Name: "id", Value: m.ID}, {Name: "params", Value: m.Params}, {Name: "result", Value: m.Result}, {Name: "error", Value: m.Error}} {
		if member.Value != nil {
			object = append(object, member)
		}
	}
	return append(object, m.Unknown...)
}

// oneLine replaces the ends of lines. In JSON these are only ever white space, but a
// reader of lines would take what follows one for a message of its own.
func oneLine(text []byte) []byte {
	for _, end := range []byte("\r\n") {
		if bytes.IndexByte(text, end) >= 0 {
			text = bytes.ReplaceAll(text, []byte{end}, []byte{' '})
		}
	}
	return text
}

// Key returns what tells an id from all others, however a string is escaped.
func Key(id jsontext.Value) string {
	if id.Kind() == '"' {
		return `"` + rawjson.Text(id)
	}
	return string(id)
}

// isAnsweredBy reports whether a message is the response to this call.
func (m Message) isAnsweredBy(response Message) bool {
	return m.IsCall() && response.Method == "" && Key(response.ID) == Key(m.ID)
}
