package httpclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
)

type explained struct {
	sentence string
	cause    error
}

func (e *explained) Error() string { return e.sentence }
func (e *explained) Unwrap() error { return e.cause }

func failure(sentence string) error { return &explained{sentence: sentence} }

// Explain turns the error of a request, or of reading its body, into one short sentence that stays the same for as
// long as the fault does. The sentence ends up in Events, which are sent when it changes, so it holds no URL, port,
// time or text from the server. errors.Is and errors.As still reach the cause.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*explained](err); ok {
		return known
	}
	return &explained{sentence: describe(err), cause: err}
}

func describe(err error) string {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Sprintf("the answer is larger than %d bytes", tooLarge.Limit)
	}
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return describeCertificate(unverified.Err)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot resolve " + lookup.Name
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the server does not speak HTTPS on this port"
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return "no answer in time"
	}
	switch {
	case errors.Is(err, context.Canceled):
		return "the request was cancelled"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "the connection was closed before the answer was complete"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return "the server refused the handshake: " + op.Err.Error()
	}
	return "no valid HTTP answer"
}

func describeCertificate(err error) string {
	if wrongName, ok := errors.AsType[x509.HostnameError](err); ok {
		return "the server's certificate is not valid for " + wrongName.Host
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "the server's certificate is signed by an unknown authority: check caFile"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "the server's certificate has expired or is not yet valid"
	}
	return "the server's certificate is not valid"
}
