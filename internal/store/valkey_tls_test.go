//go:build interop && linux

package store

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"testing"
)

// Go reads SSL_CERT_FILE once, so no other test here may verify a certificate.
func TestValkeyOverTLSKeepsTheContract(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	keyFile := fileOf(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	certificate := fileOf(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))
	t.Setenv("SSL_CERT_FILE", certificate)
	port := freePort(t)
	startValkey(t, "--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", keyFile, "--tls-auth-clients", "no")
	keepsContract(t, "rediss://127.0.0.1:"+port)
}
