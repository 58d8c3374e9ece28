package registry_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

func wantAnswer(t *testing.T, c registrytest.Client, method, path string, body any, want int) {
	t.Helper()
	if got := c.Status(method, path, body); got != want {
		t.Errorf("%s %s: status %d, want %d", method, path, got, want)
	}
}

func newDevice(key, name string) v1.DeviceRequest {
	return v1.DeviceRequest{Key: key, Token: v1.NewSecret(), Name: name, Machine: name}
}

func TestAKeysLimitHoldsAcrossReplicas(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	replicas := []*registrytest.Registry{r, r.Replica()}
	key := r.Enrollment(v1.EnrollmentRequest{Name: "laptops", MaxUses: 3}).Key
	var enrolled atomic.Int32
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			if replicas[i%2].Status(http.MethodPost, "/v1/devices", newDevice(key, fmt.Sprint(i))) == http.StatusOK {
				enrolled.Add(1)
			}
		})
	}
	if all.Wait(); enrolled.Load() != 3 {
		t.Errorf("a key with 3 uses enrolled %d devices", enrolled.Load())
	}
}

func TestUseRenewsADevice(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	key := r.Enrollment(v1.EnrollmentRequest{Name: "laptops"}).Key
	_, busy := r.EnrollDevice(key, "busy")
	_, idle := r.EnrollDevice(key, "idle")
	for range 3 {
		r.Advance(60 * 24 * time.Hour)
		wantAnswer(t, busy, http.MethodGet, "/v1/whoami", nil, http.StatusOK)
		registrytest.Get[v1.DeviceList](r.Client, r.OrgPath("/devices")) // which stores the use
	}
	wantAnswer(t, idle, http.MethodGet, "/v1/whoami", nil, http.StatusUnauthorized)
}

func TestARestoreKeepsDevicesRevokedAndUsesSpent(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	key := r.Enrollment(v1.EnrollmentRequest{Name: "laptops", MaxUses: 3}).Key
	leaked := r.Enrollment(v1.EnrollmentRequest{Name: "leaked"})
	_, kept := r.EnrollDevice(key, "kept")
	stolen, thief := r.EnrollDevice(key, "stolen")
	backup := r.Backup()
	newer := newDevice(key, "newer")
	wantAnswer(t, r.Client, http.MethodPost, "/v1/devices", newer, http.StatusOK)
	wantAnswer(t, r.Client, http.MethodDelete, r.OrgPath("/devices/"+stolen.ID), nil, http.StatusOK)
	wantAnswer(t, r.Client, http.MethodDelete, r.OrgPath("/enrollments/"+leaked.ID), nil, http.StatusOK)

	r.Restore(backup)
	c := r.Replica().Client
	kept.URL, thief.URL = c.URL, c.URL
	wantAnswer(t, kept, http.MethodGet, "/v1/whoami", nil, http.StatusOK)
	wantAnswer(t, thief, http.MethodGet, "/v1/whoami", nil, http.StatusUnauthorized)
	wantAnswer(t, c, http.MethodPost, "/v1/devices", newDevice(leaked.Key, "other"), http.StatusForbidden)
	wantAnswer(t, c, http.MethodPost, "/v1/devices", newDevice(key, "fourth"), http.StatusForbidden)
	wantAnswer(t, c, http.MethodPost, "/v1/devices", newer, http.StatusOK)
}
