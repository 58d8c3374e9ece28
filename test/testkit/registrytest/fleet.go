package registrytest

import v1 "github.com/carded-mcp/carded/api/v1"

// Enrollment makes a key that enrols devices in the client's organisation.
func (c Client) Enrollment(request v1.EnrollmentRequest) v1.NewEnrollment {
	return Post[v1.NewEnrollment](c, c.OrgPath("/enrollments"), request)
}

// EnrollDevice enrols a device by a key, and returns it with a client that calls as it.
func (c Client) EnrollDevice(key, name string) (v1.Device, Client) {
	request := v1.DeviceRequest{Key: key, Token: v1.NewSecret(), Name: name, Machine: name}
	device := Post[v1.Enrolled](c, "/v1/devices", request).Device
	c.Token = request.Token
	return device, c
}
