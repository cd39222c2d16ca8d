package jobs

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/settings"
	"fanout/merge"
	"fanout/refs"
)

// tipLog is a file that says where a target has been. While the target is still there, no landing can have left it.
type tipLog struct {
	// Home and Format are those of another gem.
	Home   layout.Home `json:"home,omitzero"`
	Format git.Format  `json:"format,omitempty"`
	Branch string      `json:"branch"`
	// Tips hold all the landings of completed tasks.
	Tips []git.OID `json:"tips"`
	// Left are the runs that lost a landing as the target moved to LeftAt. Its next move may well bring that back.
	Left   []string `json:"left,omitempty"`
	LeftAt git.OID  `json:"left_at,omitempty"`
}

func tipLogFile(home layout.Home, site Site) string {
	return home.State("targets", layout.Digest(site.Home.GitDir+"\x00"+site.Settings.Target))
}

func (w tipLog) site() Site {
	return Site{Gem: refs.Gem{Home: w.Home, Format: w.Format, Settings: settings.Settings{Target: w.Branch}}}
}

// Unaudited lists the targets that have moved since we last made sure that they hold all that has landed.
func (j *Jobs) Unaudited(ctx context.Context) (sites []Site) {
	files, _ := os.ReadDir(j.home.State("targets"))
	for _, file := range files {
		if w, _ := disk.ReadJSON[tipLog](j.home.State("targets", file.Name())); len(w.Tips) > 0 && j.exists(w.site()) {
			if tip, _ := j.Repo(ctx, w.site()).Tip(w.Branch); tip != "" && !slices.Equal(w.Tips, []git.OID{tip}) {
				sites = append(sites, w.site())
			}
		}
	}
	return sites
}

// updateTipLog changes a target's tip log.
func (j *Jobs) updateTipLog(site Site, change func(*tipLog)) error {
	j.targetsMu.Lock()
	defer j.targetsMu.Unlock()
	w, _ := disk.ReadJSON[tipLog](tipLogFile(j.home, site))
	w.Home, w.Format, w.Branch = site.Home, site.Format, site.Settings.Target
	change(&w)
	return disk.WriteTransientJSON(tipLogFile(j.home, site), w)
}

// noteLandings adds to a target's tip log the last of some landings, which holds the commit that they were made on.
func (j *Jobs) noteLandings(site Site, results []merge.Result) error {
	for _, result := range slices.Backward(results) {
		if result.Merge.Commit != "" {
			return j.updateTipLog(site, func(w *tipLog) { w.replace([]git.OID{result.Target}, result.Merge.Commit) })
		}
	}
	return nil
}

func (w *tipLog) replace(old []git.OID, tips ...git.OID) {
	w.Tips = slices.DeleteFunc(w.Tips, func(tip git.OID) bool { return slices.Contains(old, tip) || slices.Contains(tips, tip) })
	w.Tips = append(w.Tips, tips...)
}

// Audit finds the landings that someone has moved within a target's history, or taken out of it, and that the records do not yet show so.
func (j *Jobs) Audit(ctx context.Context, site Site) ([]merge.Fate, error) {
	w, _ := disk.ReadJSON[tipLog](tipLogFile(j.home, site))
	if len(w.Tips) == 0 {
		return nil, nil
	}
	target := j.target(ctx, site)
	head, err := target.Repo.Tip(w.Branch)
	// A branch that was merged and deleted has lost nothing.
	if err != nil || head == "" || slices.Equal(w.Tips, []git.OID{head}) {
		return nil, err
	}
	fates, err := j.fates(ctx, target, w, head)
	if err != nil && ctx.Err() != nil {
		return nil, err
	}
	return fates, errors.Join(err, j.updateTipLog(site, func(now *tipLog) {
		if now.LeftAt != head {
			now.Left, now.LeftAt = nil, head
		}
		for _, fate := range fates {
			if fate.Holder == "" && !slices.Contains(now.Left, fate.Key.Run) {
				now.Left = append(now.Left, fate.Key.Run)
			}
		}
		// The old tips stay until the records have it all, so that a kill loses nothing.
		if len(fates) == 0 {
			now.replace(w.Tips, head)
		} else {
			now.replace(nil, head)
		}
	}))
}

func (j *Jobs) fates(ctx context.Context, target merge.Target, w tipLog, head git.OID) (fates []merge.Fate, err error) {
	rewrite, err := target.Rewrite(head, w.Tips)
	if err != nil || len(rewrite.Removed)+len(w.Left) == 0 && !rewrite.Pruned {
		return nil, err
	}
	since := time.Now()
	for _, commit := range rewrite.Removed {
		if commit.Time.Before(since) {
			since = commit.Time
		}
	}
	listings, err := j.store(ctx).List()
	for _, listing := range listings {
		// A run is written after its landings are made.
		if listing.Written.Before(since) && !rewrite.Pruned && !slices.Contains(w.Left, listing.ID) || !disk.Exists(j.home.Run(listing.ID)) {
			continue
		}
		run, loadErr := j.store(ctx).Load(listing.ID)
		if loadErr != nil {
			return nil, loadErr
		}
		for _, task := range run.Tasks {
			here := len(run.Damage) == 0 && run.Gems[task.Gem].Home == w.Home && task.Merge != nil
			mayBeBack := here && task.Cause == refs.LeftTarget && run.SettingsOf(task).Target == w.Branch && head != w.LeftAt
			if mayBeBack || here && task.Status == refs.Completed && rewrite.Concerns(task) {
				fate, fateErr := rewrite.Fate(task)
				if err = errors.Join(err, fateErr); fateErr == nil && (fate.Holder != "" || !mayBeBack) {
					fates = append(fates, fate)
				}
			}
		}
	}
	return fates, err
}

// LastTip is the newest commit that we know a site's target to have had.
func (j *Jobs) LastTip(site Site) git.OID {
	w, _ := disk.ReadJSON[tipLog](tipLogFile(j.home, site))
	if len(w.Tips) == 0 {
		return ""
	}
	return w.Tips[len(w.Tips)-1]
}
