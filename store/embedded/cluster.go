//go:build linux || darwin

package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// The entries of the data directory, which the package comment explains.
const (
	dirLockName    = "carded.lock"
	serverLockName = "postgres.lock"
	clusterName    = "postgres"
	stagingName    = "postgres.init"
)

// A cluster is a folder of PostgreSQL data that we alone are using.
type cluster struct {
	dir      string
	profile  profile
	log      *slog.Logger
	account  account
	programs programs
	socket   socket

	dirLock *os.File
	// serverLock is inherited by every program we run and by all that they
	// fork, so the kernel holds it until the last of them is gone.
	serverLock *os.File
}

// openCluster takes dataDir for this process and makes its cluster fit to serve.
func openCluster(ctx context.Context, dataDir string, p profile, log *slog.Logger) (*cluster, error) {
	if dataDir == "" {
		return nil, errors.New("no data directory given")
	}
	dataDir, err := filepath.Abs(dataDir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	dirLock, err := lockDataDir(ctx, dataDir)
	if err != nil {
		return nil, err
	}
	c := &cluster{dir: filepath.Join(dataDir, clusterName), profile: p, log: log, dirLock: dirLock}
	if err := c.prepare(ctx); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *cluster) prepare(ctx context.Context) error {
	var err error
	if c.account, err = accountFor(c.dir); err != nil {
		return err
	}
	major, err := clusterVersion(c.dir)
	if err != nil {
		return err
	}
	if c.programs, err = findPrograms(ctx, c.account, major); err != nil {
		return err
	}
	if err := c.awaitPredecessor(ctx); err != nil {
		return err
	}
	if major == noVersion {
		if err := c.create(ctx); err != nil {
			return err
		}
	}
	if err := c.account.own(c.dir); err != nil {
		return err
	}
	if err := c.removeStaleFiles(); err != nil {
		return err
	}
	c.socket, err = socketIn(c.dir)
	return err
}

// serve runs the server and waits until it is ready. Only ctx limits the wait:
// crash recovery takes as long as it takes, and would start over if cut short.
func (c *cluster) serve(ctx context.Context) (*process, error) {
	server, err := c.run("postgres", c.dir, slices.Concat(c.profile.postgres, socketArgs, logArgs))
	if err != nil {
		return nil, err
	}
	err = poll(ctx, func() (bool, error) {
		select {
		case <-server.done:
			return false, fmt.Errorf("the server in %s did not start", c.dir)
		default:
			state := readPIDFile(c.dir)
			return state.pid == server.os.Pid && state.ready, nil
		}
	})
	if err != nil {
		return nil, errors.Join(err, server.stop())
	}
	return server, nil
}

// run starts one of PostgreSQL's programs on the cluster in dir.
func (c *cluster) run(program, dir string, args []string) (*process, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()

	cmd := c.account.command(context.Background(), filepath.Join(c.programs.dir, program), args...)
	cmd.ExtraFiles = []*os.File{c.serverLock}
	cmd.Env = append(cmd.Env, "PGDATA="+c.account.admit(cmd, folder))
	signalOnParentDeath(cmd.SysProcAttr, syscall.SIGINT)
	return startProcess(cmd, c.log)
}

// sibling returns the path of another entry of the data directory.
func (c *cluster) sibling(name string) string {
	return filepath.Join(filepath.Dir(c.dir), name)
}

// close releases whatever openCluster got as far as taking.
func (c *cluster) close() error {
	err := c.socket.Close()
	if c.serverLock != nil {
		err = errors.Join(err, c.serverLock.Close())
	}
	return errors.Join(err, c.dirLock.Close())
}
