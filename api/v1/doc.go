// Package v1 holds what the registry's API sends and receives. The registry's
// parts return these types, and the handlers, the console and the client share them.
//
// It imports no server code, and none of its types is a database row. A JSON name
// here is a promise to programs that use the API.
package v1
