package ctl

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
)

// selfSigned writes a certificate that serves as authority, server and client at once, and its key.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	public, private, badKey := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		NotAfter: time.Now().AddDate(1, 0, 0), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	cert, badCert := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, badEncoding := x509.MarshalPKCS8PrivateKey(private)
	certFile = filepath.Join(t.TempDir(), "cert.pem")
	keyFile = filepath.Join(t.TempDir(), "key.pem")
	if err := errors.Join(badKey, badCert, badEncoding,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)); err != nil {
		t.Fatal(err)
	}
	return certFile, keyFile
}

func TestTLSATokenAPrefixAndADomainWorkTogether(t *testing.T) {
	for _, variable := range []string{"NATS_CREDS", "NATS_NKEY", "LCC_INBOX_PREFIX"} {
		t.Setenv(variable, "")
	}
	cert, key := selfSigned(t)
	server := natstest.StartWith(t, fmt.Sprintf(`jetstream { store_dir: %q, domain: hub }
		authorization { token: sesame }
		tls { cert_file: %q, key_file: %q, ca_file: %[2]q, verify: true }`, t.TempDir(), cert, key))
	conn := server.Connect(t, nats.Token("sesame"), nats.RootCAs(cert), nats.ClientCert(cert, key))
	node, err := lccnats.NewNode(t.Context(), conn, lccnats.WithPrefix("acme.eu"), lccnats.WithDomain("hub"))
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	id, err := request.SubmitInitiator(t.Context(), node, "ann", request.Cast{Participant: "bob"}, lcc.Atom("paint"))
	if err != nil {
		t.Fatal(err)
	}

	var out strings.Builder
	code := Run([]string{
		"list", "--server", strings.Replace(server.URL(), "//", "//sesame@", 1),
		"--tlsca", cert, "--tlscert", cert, "--tlskey", key, "--prefix", "acme.eu", "--domain", "hub",
	}, &out, &out)
	if code != exitOK || !strings.Contains(out.String(), id) {
		t.Errorf("exit %d, want a listing of %s:\n%s", code, id, &out)
	}
}
